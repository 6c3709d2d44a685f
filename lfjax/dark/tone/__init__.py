"""The second step of restoring: one learned curve that sets tone and colour."""
