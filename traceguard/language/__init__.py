"""What a policy can say: the IR, with a file for each predicate and each kind of condition."""
