UNCHANGED = "the picture is not the negative"
