"""What a TA decides after a run: overrides, late penalties, symptoms and regrades."""
