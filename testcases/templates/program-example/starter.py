count = int(input("How many numbers? "))
