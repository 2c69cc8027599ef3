"""From files to items, lists and judgements."""
