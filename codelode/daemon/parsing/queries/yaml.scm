; The row's query_depth keeps this to three levels of keys.
(block_mapping_pair key: (_) @name) @definition.key
(block_sequence_item (block_node (block_mapping (block_mapping_pair) @ignore)))
(comment) @comment
