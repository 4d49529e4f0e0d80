; What JavaScript and TypeScript share.
[(function_declaration) (generator_function_declaration) (function_expression) (generator_function) (arrow_function)
 (method_definition)] @scope.function
(arrow_function body: (expression) @result) @scope.function
[(class_declaration) (class)] @scope.type
(object) @scope.object
[(statement_block) (for_statement) (for_in_statement) (catch_clause) (switch_body)] @scope.block
(return_statement (_) @return)
(method_definition ["get" "set"] name: (_) @getter)

(import_statement source: (string (string_fragment) @of @module) @same)
(export_statement source: (string (string_fragment) @of @module) @same)
(import_statement (import_clause (identifier) @bind @imported) source: (_ (string_fragment) @of)) @value @default
(import_statement (import_clause (namespace_import (identifier) @bind @imported)) source: (_) @value)
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @key @skip alias: (_) @bind @imported))) source: (_) @value)
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @key @bind @imported !alias))) source: (_) @value)
(export_statement (export_clause (export_specifier name: (_) @key @skip alias: (_) @exports @imported)) source: (_) @value)
(export_statement (export_clause (export_specifier name: (_) @key @exports @imported !alias)) source: (_) @value)
(export_statement !source (export_clause (export_specifier name: (_) @value alias: (_) @exports)))
(export_statement (namespace_export (_) @exports) source: (_) @value)
(export_statement "*" source: (_) @wildcard)
(export_statement "default" @exports [value: (_) declaration: (_)] @value)
((call_expression function: (_) @_name arguments: (arguments . (string (string_fragment) @of @module))) @default
  (#any-of? @_name "require" "import"))
((assignment_expression left: (member_expression) @exports @whole right: (_) @value @wildcard)
  (#eq? @exports "module.exports"))
((assignment_expression left: (member_expression object: (_) @_host property: (_) @exports) right: (_) @value)
  (#any-of? @_host "exports" "module.exports"))

(assignment_expression left: (member_expression object: (this) property: (_) @attach) right: (_) @value)
((assignment_expression
  left: (member_expression object: [(identifier) (member_expression)] @host property: (_) @attach)
  right: [(function_expression) (arrow_function)])
  (#not-any-of? @host "exports" "module.exports" "module"))
(assignment_expression left: (identifier) @assign right: (_) @value)
(variable_declarator name: (identifier) @bind value: (_) @value)
(variable_declarator name: (identifier) @bind !value)
(variable_declarator name: (object_pattern (shorthand_property_identifier_pattern) @bind @key) value: (_) @value)
(variable_declarator
  name: (object_pattern (pair_pattern key: (property_identifier) @key value: (identifier) @bind)) value: (_) @value)
(for_in_statement left: (identifier) @bind right: (_) @each)
((call_expression
  function: (member_expression object: (_) @each property: (_) @_name)
  arguments: (arguments . (arrow_function [parameter: (identifier) @bind parameters: (formal_parameters . (_) @bind)])))
  (#any-of? @_name "map" "forEach" "filter" "find" "some" "every" "flatMap"))
[(shorthand_property_identifier_pattern) @bind (pair_pattern value: (identifier) @bind) (array_pattern (identifier) @bind)
 (rest_pattern (identifier) @bind) (assignment_pattern left: (identifier) @bind)
 (arrow_function parameter: (_) @bind) (catch_clause parameter: (identifier) @bind)]
(pair key: [(property_identifier) (string)] @bind value: (_) @value)
(object (shorthand_property_identifier) @bind @value)
(object (spread_element (_) @base)) @scope.object

((member_expression object: (_) @of property: (_) @_name) @same (#eq? @_name "prototype"))
((call_expression function: (member_expression object: (_) @of property: (_) @_name)) @same (#eq? @_name "bind"))
((call_expression function: (member_expression object: (_) @of property: (_) @_name)) @call
  (#any-of? @_name "call" "apply"))
(call_expression function: (_) @of) @call
(decorator [(identifier) (member_expression)] @of) @call
(new_expression constructor: (_) @of) @new
(member_expression object: (_) @of property: (_) @field) @member
(subscript_expression object: (_) @of index: (string) @field) @member
(subscript_expression object: (_) @of) @element
[(parenthesized_expression (_) @of) (await_expression (_) @of) (assignment_expression right: (_) @of)
 (ternary_expression consequence: (_) @of) (ternary_expression alternative: (_) @of)
 (binary_expression left: (_) @of operator: ["||" "??"]) (binary_expression operator: ["||" "??" "&&"] right: (_) @of)] @same
(array [(new_expression) (call_expression) (identifier) (member_expression)] @of) @list @open
[(string) (template_string) (regex) (null) (undefined)] @foreign
[(identifier) (shorthand_property_identifier) (this) (super)] @name
(binary_expression left: (identifier) @narrows operator: "instanceof")
