"""The rules, one SQL file each."""
