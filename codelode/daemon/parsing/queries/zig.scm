(function_declaration name: (_) @name !body) @definition.declaration
(function_declaration name: (_) @name) @definition.function
(test_declaration [(string (string_content) @name) (identifier) @name]) @definition.function
(variable_declaration . (identifier) @name [(struct_declaration) (union_declaration) (opaque_declaration)]) @definition.struct
(variable_declaration . (identifier) @name [(enum_declaration) (error_set_declaration)]) @definition.enum
(variable_declaration "const" . (identifier) @name) @definition.constant
(variable_declaration "var" . (identifier) @name) @definition.variable
((variable_declaration . (identifier) @ignore) @_import (#match? @_import "^const \\w+ = (@import|std\\.[\\w.]+;)"))
(comment) @comment
