"""Numerical pieces that several models use. They know no estimator."""
