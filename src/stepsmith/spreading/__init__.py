"""Work that is spread over a Ray cluster. Ray is imported only once there is some."""
