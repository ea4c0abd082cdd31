"""Cohorts: the variable table, readers, checks, public data sets and simulators."""
