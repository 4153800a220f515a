"""What only the whole thread shows. Each post is read once, and leaves marks that later posts are matched with."""
