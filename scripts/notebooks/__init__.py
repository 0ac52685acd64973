"""What a lesson's notebook must look like."""
