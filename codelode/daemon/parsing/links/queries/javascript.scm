[(class_declaration (class_heritage (_) @base)) (class (class_heritage (_) @base))] @scope.type
(formal_parameters (identifier) @bind)
(field_definition property: (_) @bind value: (_) @value)
