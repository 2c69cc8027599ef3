"""The schemas of requests and answers, and their decoding."""
