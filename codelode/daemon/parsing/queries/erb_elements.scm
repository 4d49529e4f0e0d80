(element (start_tag (tag_name) @tag) @start (end_tag)) @element
(script_element (start_tag (tag_name) @tag) @start) @element
(style_element (start_tag (tag_name) @tag) @start) @element
