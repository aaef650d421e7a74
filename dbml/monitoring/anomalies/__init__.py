"""What looks wrong, and what stays out of the statistics. The flags themselves are SQL, in sql/anomalies/."""
