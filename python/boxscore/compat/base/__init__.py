"""What the stand-ins share: COCO objects on columns, and evaluations seen cell by cell."""
