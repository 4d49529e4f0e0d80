[(lambda) (function_definition) (generator_expression) (list_comprehension) (set_comprehension)
 (dictionary_comprehension)] @scope.function
(function_definition return_type: (_) @returns) @scope.function
(lambda body: (_) @result) @scope.function
(class_definition) @scope.type
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base)) @scope.type
(if_statement consequence: (_) @scope.block)
[(elif_clause) (else_clause) (except_clause) (case_clause)] @scope.block
(for_statement body: (_) @scope.block)
(while_statement body: (_) @scope.block)
(try_statement body: (_) @scope.block)
(return_statement (_) @return)
(decorated_definition
  (decorator) @_decorator definition: (function_definition name: (_) @getter)
  (#match? @_decorator "property$|\\.(setter|deleter)$"))

(import_statement name: (dotted_name . (identifier) @bind @value @module @imported))
(import_statement name: (dotted_name (identifier) (identifier) @skip) @module)
(import_statement name: (aliased_import name: (_) @value @module alias: (_) @bind @imported))
(import_from_statement module_name: (_) @value @module name: (dotted_name (identifier) @bind @key @imported))
(import_from_statement
  module_name: (_) @value @module name: (aliased_import name: (_) @key alias: (_) @bind @imported))
(import_from_statement module_name: (_) @wildcard @module (wildcard_import))
(import_from_statement (dotted_name (identifier) @skip))
(aliased_import (dotted_name (identifier) @skip))
(relative_import (dotted_name (identifier) @skip))

(assignment left: (identifier) @bind type: (_) @type (#not-match? @type "(TypeAlias|Final|ClassVar)$"))
(assignment left: (identifier) @bind right: (_) @value)
(assignment left: (attribute object: (identifier) @_self attribute: (_) @attach) type: (_) @type (#eq? @_self "self"))
(assignment left: (attribute object: (identifier) @_self attribute: (_) @attach) right: (_) @value (#eq? @_self "self"))
(type_alias_statement left: (type (identifier) @bind) right: (_) @value)
(named_expression name: (_) @bind value: (_) @value)
(typed_parameter . (identifier) @bind type: (_) @type)
(typed_default_parameter name: (_) @bind type: (_) @type)
(default_parameter name: (identifier) @bind)
(parameters (identifier) @bind)
(lambda_parameters (identifier) @bind)
[(list_splat_pattern (identifier) @bind) (dictionary_splat_pattern (identifier) @bind) (pattern_list (identifier) @bind)
 (tuple_pattern (identifier) @bind) (list_pattern (identifier) @bind)]
(for_statement left: (identifier) @bind right: (_) @each)
(for_in_clause left: (identifier) @bind right: (_) @each)
(with_item (as_pattern . (_) @entered alias: (as_pattern_target (identifier) @bind)))
(except_clause (as_pattern . (_) @type alias: (as_pattern_target (identifier) @bind)))
(keyword_argument name: (_) @skip)

((call function: (identifier) @_name) @super (#eq? @_name "super"))
((call function: (identifier) @_name arguments: (argument_list . (_) @of .)) @typeof (#eq? @_name "type"))
((call function: (_) @_name arguments: (argument_list . (_) @of)) @cast (#match? @_name "^(\\w+\\.)?cast$"))
((call function: (_) @_name arguments: (argument_list (keyword_argument name: (_) @_key value: (_) @of))) @same
  (#match? @_name "TypeVar$") (#eq? @_key "bound"))
((call function: (identifier) @_name arguments: (argument_list . (_) @of)) @same
  (#any-of? @_name "list" "sorted" "reversed" "tuple" "set" "iter"))
(call function: (_) @of) @call
(decorator [(identifier) (attribute)] @of) @call
((attribute object: (_) @of attribute: (_) @_name) @typeof (#eq? @_name "__class__"))
(attribute object: (_) @of attribute: (_) @field) @member
(member_type . (_) @of (identifier) @field) @member
; A subscript is a generic type where it is capitalised or a known container, and an element anywhere else.
((subscript value: (_) @of subscript: (_) @argument) @generic
  (#match? @of "^(\\w+\\.)*([A-Z]\\w*[a-z]\\w*|list|set|frozenset|dict|tuple|type|deque|defaultdict)$"))
(subscript value: (_) @of subscript: (slice)) @same
(subscript value: (_) @of) @element
(generic_type . (identifier) @of (type_parameter (_) @argument)) @generic
(type (string (string_content) @of @name) @same (#match? @of "^\\w+$"))
(subscript subscript: (string (string_content) @of @name) @same (#match? @of "^[A-Z]\\w*[a-z]\\w*$"))
(keyword_argument name: (_) @_key value: (string (string_content) @of @name) @same (#eq? @_key "bound"))
[(type (_) @of) (union_type (_) @of) (parenthesized_expression (_) @of) (await (_) @of) (boolean_operator (_) @of)
 (binary_operator left: (_) @of operator: "|") (binary_operator operator: "|" right: (_) @of)
 (conditional_expression . (_) @of) (conditional_expression (_) @of .) (assignment right: (_) @of)] @same
(list [(call) (identifier) (attribute)] @of) @list @open
[(list_comprehension body: (_) @of) (generator_expression body: (_) @of)] @list
[(string) (none)] @foreign
(identifier) @name
((call function: (identifier) @_name arguments: (argument_list . (identifier) @narrows)) (#eq? @_name "isinstance"))
(match_statement subject: (identifier) @narrows)
