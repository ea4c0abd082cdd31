"""Visual fields, point by point."""

__all__: list[str] = []
