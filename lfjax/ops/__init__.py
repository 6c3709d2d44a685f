"""Small operations that several models share."""
