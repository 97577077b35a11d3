"""Files, folders and LMS downloads become submissions. Nothing is unpacked onto the disk."""
