[(method) (singleton_method) (lambda) (block) (do_block)] @scope.function
[(method body: (body_statement) @tail) (singleton_method body: (body_statement) @tail)] @scope.function
[(class) (module)] @scope.type
(class superclass: (superclass (_) @base)) @scope.type
[(then) (else) (do) (rescue)] @scope.block
(return (argument_list . (_) @return .))
((call !receiver method: (_) @_name arguments: (argument_list [(constant) (scope_resolution)] @wildcard))
  (#any-of? @_name "include" "extend" "prepend"))
((call !receiver method: (_) @_name arguments: (argument_list (string (string_content) @module)))
  (#any-of? @_name "require" "require_relative"))

(assignment left: [(identifier) (constant)] @bind right: (_) @value)
(operator_assignment left: (identifier) @bind right: (_) @value)
[(assignment left: (instance_variable) @attach right: (_) @value)
 (operator_assignment left: (instance_variable) @attach right: (_) @value)]
[(method_parameters (identifier) @bind) (block_parameters (identifier) @bind) (lambda_parameters (identifier) @bind)
 (optional_parameter name: (_) @bind) (keyword_parameter name: (_) @bind) (splat_parameter name: (_) @bind)
 (hash_splat_parameter name: (_) @bind) (block_parameter name: (_) @bind) (left_assignment_list (identifier) @bind)
 (destructured_parameter (identifier) @bind) (exception_variable (identifier) @bind) (for pattern: (identifier) @bind)]
(alias name: (_) @bind alias: (_) @value @name)
; A symbol often names a method that is called for you.
(simple_symbol) @guess.called

((call receiver: (_) @of method: (_) @_name) @new (#eq? @_name "new"))
(call receiver: (_) @of method: (_) @field) @send
(call !receiver method: (identifier) @field) @send
(scope_resolution scope: (_) @of name: (_) @field) @member
((instance_variable) @field) @member
[(scope_resolution !scope name: (_) @of) (parenthesized_statements (_) @of .) (assignment right: (_) @of)
 (operator_assignment right: (_) @of) (binary operator: "||" right: (_) @of)] @same
(identifier) @name.called
[(constant) (self)] @name
