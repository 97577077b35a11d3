class Stack:
    def __init__(self):
        self._items = []

    def push(self, item):
        self._items.append(item)

    def pop(self):
        return self._items.pop()  # An empty list raises IndexError by itself.

    def __len__(self):
        return len(self._items)
