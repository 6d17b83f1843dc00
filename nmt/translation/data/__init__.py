"""From the files that a user has to the encoded arrays that training reads."""
