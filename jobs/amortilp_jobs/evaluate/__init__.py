"""`amortilp evaluate`: how well a model or a scorer does on labelled data."""
