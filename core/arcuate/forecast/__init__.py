"""The course of an eye over time."""
