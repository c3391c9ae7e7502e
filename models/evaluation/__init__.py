"""Measures a bundle on labelled photos, through the pipeline that workers run."""
