"""Each language's control structures, bindings and scopes, by the names that its grammar gives them."""

from dataclasses import replace

from codelode.daemon.flow.dialect import Dialect, Mode

_C_LIKE_ROLES = {
    "group": "expression_statement parenthesized_expression else_clause",
    "if": "if_statement ternary_expression conditional_expression",
    "while": "while_statement for_statement",
    "do": "do_statement",
    "switch": "switch_statement switch_expression",
    "try": "try_statement try_with_resources_statement",
    "catch": "catch_clause",
    "finally": "finally_clause",
    "label": "labeled_statement",
    "logic": "binary_expression",
    "return": "return_statement co_return_statement",
    "raise": "throw_statement throw_expression",
    "break": "break_statement",
    "continue": "continue_statement",
    "goto": "goto_statement",
}

_PYTHON = Dialect(
    roles={
        "function": "function_definition class_definition",
        "closure": "lambda",
        "block": "module block",
        "group": "expression_statement parenthesized_expression",
        "if": "if_statement elif_clause conditional_expression",
        "else": "else_clause",
        "while": "while_statement",
        "each": "for_statement",
        "comprehension": "list_comprehension set_comprehension dictionary_comprehension generator_expression",
        "switch": "match_statement",
        "arm": "case_clause",
        "try": "try_statement",
        "catch": "except_clause",
        "finally": "finally_clause",
        "logic": "boolean_operator",
        "assert": "assert_statement",
        "call": "call",
        "return": "return_statement",
        "raise": "raise_statement",
        "break": "break_statement",
        "continue": "continue_statement",
    },
    slots={
        Mode.DECLARE: "parameters.* lambda_parameters.* for_in_clause.left function_definition.name "
        "class_definition.name import_statement.name import_from_statement.name",
        Mode.ASSIGN: "assignment.left/= for_statement.left named_expression.name as_pattern.alias",
        Mode.UPDATE: "augmented_assignment.left",
        Mode.INHERIT: "pattern_list.* tuple_pattern.* list_pattern.* list_splat_pattern.* dictionary_splat_pattern.* "
        "default_parameter.name typed_default_parameter.name typed_parameter. as_pattern_target.* tuple.* list.* "
        "dotted_name.* aliased_import.alias",
        Mode.IGNORE: "assignment.left attribute.attribute keyword_argument.name global_statement.* "
        "nonlocal_statement.* aliased_import.name import_from_statement.module_name",
    },
    scopes="list_comprehension set_comprehension dictionary_comprehension generator_expression",
    own_fields="attribute",
    keyed="keyword_pattern",
    default_arm=r"case [a-z_]\w*",
    raises=r"sys\.exit\(",
    aborts=r"os\.(_exit|abort)\(",
    catches_all=r"^except$|\b(Base)?Exception\b",
    has_scripts=True,
    breaks_switch=False,
    assignment_declares=True,
    scopes_look_ahead=True,
)

_ECMASCRIPT = Dialect(
    roles=_C_LIKE_ROLES
    | {
        "function": "function_declaration generator_function_declaration method_definition class_static_block",
        "closure": "arrow_function function_expression generator_function",
        "block": "program statement_block",
        "each": "for_in_statement",
        "arm": "switch_case switch_default",
        "call": "call_expression",
    },
    slots={
        Mode.DECLARE: "variable_declarator.name/= formal_parameters.* arrow_function.parameter catch_clause.parameter "
        "for_in_statement.left/let for_in_statement.left/const function_declaration.name class_declaration.name "
        "generator_function_declaration.name enum_declaration.name import_clause.* import_specifier.alias "
        "import_specifier.name",
        Mode.RESERVE: "variable_declarator.name",
        Mode.ASSIGN: "assignment_expression.left for_in_statement.left",
        Mode.UPDATE: "augmented_assignment_expression.left update_expression.argument",
        Mode.EXPOSE: "augmented_assignment_expression.left/||= augmented_assignment_expression.left/&&= "
        "augmented_assignment_expression.left/??=",
        Mode.INHERIT: "object_pattern.* array_pattern.* rest_pattern.* pair_pattern.value assignment_pattern.left "
        "object_assignment_pattern.left required_parameter.pattern optional_parameter.pattern namespace_import.* "
        "non_null_expression.*",
        Mode.IGNORE: "*.type *.return_type *.type_arguments import_specifier.name/as jsx_closing_element.* "
        "function_expression.name type_alias_declaration.* interface_declaration.* function_signature.*",
    },
    scopes="statement_block for_statement for_in_statement catch_clause switch_body",
    names="identifier shorthand_property_identifier",
    bound_names="shorthand_property_identifier_pattern type_identifier",
    own_fields="member_expression",
    hoisted="function_declaration generator_function_declaration",
    function_wide="variable_declaration",
    falls_through="switch_case switch_default",
    aborts=r"process\.exit\(",
    has_scripts=True,
    scopes_look_ahead=True,
)

_GO = Dialect(
    roles=_C_LIKE_ROLES
    | {
        "function": "function_declaration method_declaration",
        "closure": "func_literal",
        "block": "block statement_list",
        "each": "range_clause",
        "switch": "expression_switch_statement type_switch_statement select_statement",
        "arm": "expression_case type_case communication_case default_case",
        "fallthrough": "fallthrough_statement",
        "defer": "defer_statement",
        "call": "call_expression",
    },
    slots={
        Mode.DECLARE: "short_var_declaration.left var_spec.name/= const_spec.name parameter_declaration.name "
        "variadic_parameter_declaration.name range_clause.left/:= receive_statement.left/:= "
        "type_switch_statement.alias",
        Mode.RESERVE: "var_spec.name",
        Mode.ASSIGN: "assignment_statement.left/= range_clause.left receive_statement.left",
        Mode.UPDATE: "assignment_statement.left inc_statement.* dec_statement.*",
        Mode.EXPOSE: "unary_expression.operand/&",
        Mode.INHERIT: "expression_list.*",
        Mode.IGNORE: "*.type function_type.*",
    },
    scopes="block if_statement for_statement expression_switch_statement type_switch_statement expression_case "
    "type_case communication_case default_case",
    labels="label_name",
    not_variable="_$",
    exhaustive="select_statement",
    raises=r"(panic|log\.Panic\w*)\(",
    aborts=r"(os\.Exit|(log|t|b|tb)\.(Fatal\w*|FailNow))\(",
)

_JAVA = Dialect(
    roles=_C_LIKE_ROLES
    | {
        "function": "method_declaration constructor_declaration compact_constructor_declaration static_initializer",
        "closure": "lambda_expression",
        "block": "block constructor_body",
        "each": "enhanced_for_statement",
        "arm": "switch_block_statement_group switch_rule",
        "assert": "assert_statement",
        "yield": "yield_statement",
        "call": "method_invocation",
    },
    slots={
        Mode.DECLARE: "variable_declarator.name/= formal_parameter.name catch_formal_parameter.name resource.name "
        "enhanced_for_statement.name instanceof_expression.name lambda_expression.parameters type_pattern.* "
        "record_pattern_component.*",
        Mode.RESERVE: "variable_declarator.name",
        Mode.ASSIGN: "assignment_expression.left/=",
        Mode.UPDATE: "assignment_expression.left update_expression.*",
        Mode.INHERIT: "inferred_parameters.*",
        Mode.IGNORE: "*.type method_invocation.name field_access.field method_declaration.name modifiers.* "
        "break_statement.* continue_statement.*",
    },
    scopes="block for_statement enhanced_for_statement catch_clause try_with_resources_statement switch_block "
    "switch_rule class_body",
    own_fields="field_access",
    keyed="labeled_statement",
    labels="identifier",
    falls_through="switch_block_statement_group",
    aborts=r"System\.exit\(",
    catches_all=r"\b(Exception|Throwable)\b",
    closures_see_changes=False,
)

_C = Dialect(
    roles=_C_LIKE_ROLES
    | {
        "function": "function_definition",
        "closure": "lambda_expression",
        "block": "compound_statement",
        "group": f"{_C_LIKE_ROLES['group']} condition_clause attributed_statement",
        "inert": "attribute_declaration preproc_def preproc_function_def preproc_call",
        "if": f"{_C_LIKE_ROLES['if']} preproc_if preproc_ifdef preproc_elif preproc_elifdef",
        "else": "preproc_else",
        "each": "for_range_loop",
        "arm": "case_statement",
        "call": "call_expression",
    },
    slots={
        Mode.DECLARE: "init_declarator.declarator declaration.declarator/= parameter_declaration.declarator "
        "optional_parameter_declaration.declarator variadic_parameter_declaration.declarator "
        "for_range_loop.declarator lambda_capture_initializer.left",
        Mode.RESERVE: "declaration.declarator",
        Mode.ASSIGN: "assignment_expression.left/=",
        Mode.UPDATE: "assignment_expression.left update_expression.argument",
        Mode.EXPOSE: "pointer_expression.argument/&",
        Mode.INHERIT: "pointer_declarator.declarator array_declarator.declarator function_declarator.declarator "
        "parenthesized_declarator.* reference_declarator.* structured_binding_declarator.* variadic_declarator.* "
        "attributed_declarator.*",
        Mode.IGNORE: "qualified_identifier.*",
    },
    scopes="compound_statement for_statement for_range_loop if_statement while_statement switch_statement catch_clause",
    # `Lock guard(mutex);` is read as the declaration of a function.
    implied_reads={"parameter_declaration": r"^(\w+)$"},
    own_fields="field_expression",
    falls_through="case_statement",
    aborts=r"(std::)?(_?exit|abort|terminate|longjmp|panic|BUG|unreachable|__builtin_unreachable) ?\(",
    catches_all=r"\.\.\.|\bexception\b",
    annotation_macro=r"__(iomem|user|rcu|percpu|force|maybe_unused|always_unused)\b",
    loop_macro=r"\w*(?i:for_?each)\w*",
)

_CSHARP = Dialect(
    roles=_C_LIKE_ROLES
    | {
        "function": "method_declaration constructor_declaration destructor_declaration operator_declaration "
        "conversion_operator_declaration local_function_statement accessor_declaration property_declaration "
        "indexer_declaration",
        "closure": "lambda_expression anonymous_method_expression",
        "block": "compilation_unit block",
        "group": f"{_C_LIKE_ROLES['group']} arrow_expression_clause global_statement",
        # The grammar reads only the first branch of an `#if`, and leaves the directives between the statements.
        "inert": "preproc_if preproc_elif preproc_else preproc_endif preproc_region preproc_endregion preproc_pragma "
        "preproc_nullable attribute_list",
        "each": "foreach_statement",
        "arm": "switch_section switch_expression_arm",
        "call": "invocation_expression yield_statement",
    },
    slots={
        Mode.DECLARE: "variable_declarator.name/= parameter.name parameter_list.name lambda_expression.parameters "
        "foreach_statement.left catch_declaration.name declaration_expression.name declaration_pattern.name "
        "recursive_pattern.name var_pattern.name list_pattern.name tuple_pattern.name from_clause.name "
        "parenthesized_variable_designation.name local_function_statement.name",
        Mode.RESERVE: "variable_declarator.name",
        Mode.ASSIGN: "assignment_expression.left/= argument./out",
        Mode.UPDATE: "assignment_expression.left prefix_unary_expression.*/++ prefix_unary_expression.*/-- "
        "postfix_unary_expression.*/++ postfix_unary_expression.*/--",
        Mode.EXPOSE: "argument./ref assignment_expression.left/??=",
        Mode.INHERIT: "tuple_expression.* argument.",
        Mode.IGNORE: "*.type *.returns member_access_expression.name member_binding_expression.* argument.name "
        "generic_name.* goto_statement.* using_directive.*",
    },
    scopes="block for_statement foreach_statement while_statement catch_clause using_statement switch_body "
    "switch_expression_arm declaration_list",
    bound_names="implicit_parameter",
    own_fields="member_access_expression",
    keyed="labeled_statement subpattern",
    labels="identifier",
    not_variable="_$",
    hoisted="local_function_statement",
    falls_through="switch_section",
    exhaustive="switch_expression",
    aborts=r"Environment\.(Exit|FailFast)\(",
    returns=r"yield\s+break\b",
    catches_all=r"^catch( ?\((System\.)?Exception\b[^()]*\))?$",
    has_scripts=True,
    scopes_look_ahead=True,
)

_RUST = Dialect(
    roles={
        "function": "function_item",
        "closure": "closure_expression async_block",
        "block": "block",
        "group": "expression_statement parenthesized_expression else_clause unsafe_block",
        "inert": "label lifetime attribute_item use_declaration",
        "if": "if_expression",
        "let": "let_declaration",
        "while": "while_expression loop_expression",
        "each": "for_expression",
        "switch": "match_expression",
        "arm": "match_arm",
        "logic": "binary_expression",
        "propagate": "try_expression",
        "call": "macro_invocation call_expression",
        "return": "return_expression",
        "break": "break_expression",
        "continue": "continue_expression",
    },
    slots={
        Mode.DECLARE: "let_declaration.pattern/= let_condition.pattern parameter.pattern closure_parameters.* "
        "for_expression.pattern match_pattern. self_parameter.*",
        Mode.RESERVE: "let_declaration.pattern",
        Mode.ASSIGN: "assignment_expression.left",
        Mode.UPDATE: "compound_assignment_expr.left",
        Mode.EXPOSE: "reference_expression.value/mutable_specifier",
        Mode.INHERIT: "tuple_pattern.* tuple_struct_pattern.* struct_pattern.* field_pattern.* slice_pattern.* "
        "or_pattern.* ref_pattern.* mut_pattern.* reference_pattern.* captured_pattern.* tuple_expression.*",
        Mode.IGNORE: "*.type *.return_type scoped_identifier.* macro_invocation.macro function_item.name",
    },
    scopes="block if_expression while_expression for_expression match_arm",
    names="identifier self",
    bound_names="shorthand_field_identifier",
    own_fields="field_expression",
    labels="label",
    not_variable="[A-Z]|_$",
    implied_reads={"string_content": r"(?<!\{)\{(\w+)[:}]"},
    unscoped_field="alternative",
    sealed="function_item",
    exhaustive="match_expression",
    gate="#[cfg(",
    raises=r"(panic|unreachable|todo|unimplemented)!",
    aborts=r"(std::)?process::(exit|abort)\(",
    returns=r"(anyhow::)?bail!",
    has_tail_values=True,
    breaks_switch=False,
    closures_see_changes=False,
)

_RUBY = Dialect(
    roles={
        "function": "method singleton_method class module singleton_class",
        "closure": "lambda",
        "block": "program then do block_body parenthesized_statements",
        "if": "if elsif if_modifier conditional",
        "unless": "unless unless_modifier",
        "else": "else",
        "while": "while while_modifier",
        "until": "until until_modifier",
        "each": "for",
        "callback": "block do_block",
        "switch": "case case_match",
        "arm": "when in_clause",
        "try": "begin body_statement rescue_modifier",
        "catch": "rescue",
        "finally": "ensure",
        "logic": "binary",
        "call": "call identifier",
        "return": "return",
        "break": "break",
        "continue": "next",
        "retry": "retry",
    },
    slots={
        Mode.DECLARE: "method_parameters.* block_parameters.* lambda_parameters.*",
        Mode.ASSIGN: "assignment.left for.pattern exception_variable.* in_clause.pattern match_pattern.pattern "
        "test_pattern.pattern",
        Mode.UPDATE: "operator_assignment.left",
        Mode.EXPOSE: "operator_assignment.left/||= operator_assignment.left/&&=",
        Mode.INHERIT: "left_assignment_list.* destructured_left_assignment.* rest_assignment.* "
        "destructured_parameter.* optional_parameter.name keyword_parameter.name splat_parameter.* "
        "hash_splat_parameter.* block_parameter.* array_pattern.* find_pattern.* hash_pattern.* keyword_pattern.* "
        "as_pattern.*",
        Mode.IGNORE: "call.method method.name singleton_method.name",
    },
    scopes="block do_block",
    names="identifier instance_variable class_variable global_variable",
    bound_names="hash_key_symbol",
    implied_reads={"pair": r"^(\w+):$"},
    sealed="method singleton_method class module singleton_class",
    exhaustive="case_match",
    default_arm=r"else|in [a-z_]\w*",
    raises=r"(raise|fail|abort|exit)\b(?![.?:\[]| *[-+|]?=)",
    catches_all=r"^rescue( =>.*)?$|\b(StandardError|Exception)\b",
    has_scripts=True,
    has_tail_values=True,
    breaks_switch=False,
    assignment_declares=True,
)

DIALECTS = {
    "python": _PYTHON,
    "javascript": _ECMASCRIPT,
    "typescript": _ECMASCRIPT,
    "tsx": _ECMASCRIPT,
    "go": _GO,
    "java": _JAVA,
    "c": replace(_C, implied_reads={}),
    "cpp": _C,
    "csharp": _CSHARP,
    "rust": _RUST,
    "ruby": _RUBY,
}
