"""The fixed messages on the socket between the grader and a fork server.

Any other request is the name of a module to preload, with a socket for the new branch attached.
"""

END_GUEST = b"!"

# The first message on a branch's socket. If the module can't be preloaded, the socket just closes.
PRELOADED = b"+"
ALREADY_IMPORTED = b"="  # No branch was needed.
