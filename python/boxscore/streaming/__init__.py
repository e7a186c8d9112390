"""Evaluation batch by batch."""
