"""What any program needs: files, threads, progress, compiling and checked values."""
