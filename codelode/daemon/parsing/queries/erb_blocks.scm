[(if) (unless) (case) (while) (until) (for) (call block: (_))] @element
