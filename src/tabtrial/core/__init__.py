"""What every part needs: errors, limits, threads, storage and rows."""
