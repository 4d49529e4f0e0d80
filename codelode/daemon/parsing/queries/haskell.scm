(declarations [
  (function name: (variable) @name)
  (function name: (prefix_id (operator) @name))
  (function . (infix operator: [(operator) @name (infix_id (variable) @name)]))
  (bind name: [(variable) @name (prefix_id (operator) @name)])] @definition.function)
(class_declarations [
  (function name: (variable) @name)
  (bind name: (variable) @name)] @definition.function)
(instance_declarations [
  (function name: (variable) @name)
  (function . (infix operator: (operator) @name))
  (bind name: [(variable) @name (prefix_id (operator) @name)])] @definition.function)
(declarations (signature name: [(variable) @name (prefix_id (operator) @name)]) @definition.declaration)
(class_declarations (signature name: [(variable) @name (prefix_id (operator) @name)]) @definition.declaration)
(data_type name: (_) @name) @definition.type
(newtype name: (_) @name) @definition.type
(type_synonym name: (_) @name) @definition.type
(type_family name: (_) @name) @definition.type
(data_family name: (_) @name) @definition.type
(class name: (_) @name) @definition.trait
; An instance is named after its type, or failing that after its class.
(instance patterns: (type_patterns . [
  (name) @name
  (qualified) @name
  (parens [
    (apply constructor: [(name) @name (qualified) @name])
    (apply constructor: (apply constructor: [(name) @name (qualified) @name]))])])) @definition.implementation
(instance name: (_) @ignore patterns: (type_patterns . [
  (name)
  (qualified)
  (parens [
    (apply constructor: [(name) (qualified)])
    (apply constructor: (apply constructor: [(name) (qualified)]))])]))
(instance name: (_) @name) @definition.implementation
(exports) @export_list
(export [(variable) @export (name) @export (prefix_id (operator) @export)])
[(comment) (haddock) (pragma)] @comment
