"""What the studies of all papers share. Nothing here names a paper."""
