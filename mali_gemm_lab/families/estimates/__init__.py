"""A model of the time that the lab's own families take on a desktop GPU. It only ranks configs."""
