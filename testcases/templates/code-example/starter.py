class Account:
    def __init__(self, balance):
        """Open an account that holds this much."""

    def withdraw(self, amount):
        """Take the amount out, or raise ValueError if there is too little."""
