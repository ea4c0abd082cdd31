"""SHAP and leave-one-feature-out importances."""
