"""What every part needs: errors, array types, settings, safe files and compiled code."""
