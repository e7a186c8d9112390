"""From tables to curves: what every interface runs on."""
