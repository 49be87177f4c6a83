"""Work beyond one process: this machine's cores, and Ray, which is imported only once it is needed."""
