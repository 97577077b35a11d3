class Stack:
    def push(self, item):
        """Put the item on top."""

    def pop(self):
        """Take the top item off and return it, or raise IndexError if there is none."""

    def __len__(self):
        """The number of items."""
