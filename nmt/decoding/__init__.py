"""The one search. It knows no concrete model, only the decoder protocol."""
