//! syn's `VisitMut`, compiled once.
//!
//! syn's traversal is generic, so each visitor would get its own copy of some four hundred functions,
//! and every user would wait for them to compile. This trait has the methods that the crate uses,
//! under syn's names, and all its visitors share one copy behind `dyn`.

struct Shared<'a>(&'a mut dyn VisitMut);

/// Lets a provided method pass `self` on as a trait object.
pub(crate) trait AsVisitor {
    fn as_visitor(&mut self) -> &mut dyn VisitMut;
}

impl<V: VisitMut> AsVisitor for V {
    fn as_visitor(&mut self) -> &mut dyn VisitMut {
        self
    }
}

macro_rules! visits {
    ($($method:ident: $node:ident,)*) => {
        pub(crate) trait VisitMut: AsVisitor {
            $(fn $method(&mut self, node: &mut syn::$node) {
                $method(self.as_visitor(), node);
            })*
        }

        $(
            /// Visits the parts of `node`.
            pub(crate) fn $method(visitor: &mut dyn VisitMut, node: &mut syn::$node) {
                syn::visit_mut::$method(&mut Shared(visitor), node);
            }
        )*

        impl syn::visit_mut::VisitMut for Shared<'_> {
            $(fn $method(&mut self, node: &mut syn::$node) {
                self.0.$method(node);
            })*
        }
    };
}

visits! {
    visit_arm_mut: Arm,
    visit_block_mut: Block,
    visit_expr_assign_mut: ExprAssign,
    visit_expr_for_loop_mut: ExprForLoop,
    visit_expr_mut: Expr,
    visit_expr_path_mut: ExprPath,
    visit_expr_while_mut: ExprWhile,
    visit_field_pat_mut: FieldPat,
    visit_generics_mut: Generics,
    visit_ident_mut: Ident,
    visit_impl_item_fn_mut: ImplItemFn,
    visit_item_fn_mut: ItemFn,
    visit_item_impl_mut: ItemImpl,
    visit_item_mod_mut: ItemMod,
    visit_item_mut: Item,
    visit_item_trait_mut: ItemTrait,
    visit_lifetime_mut: Lifetime,
    visit_local_mut: Local,
    visit_macro_mut: Macro,
    visit_parenthesized_generic_arguments_mut: ParenthesizedGenericArguments,
    visit_pat_ident_mut: PatIdent,
    visit_pat_mut: Pat,
    visit_path_mut: Path,
    visit_return_type_mut: ReturnType,
    visit_stmt_mut: Stmt,
    visit_trait_bound_mut: TraitBound,
    visit_trait_item_fn_mut: TraitItemFn,
    visit_type_fn_ptr_mut: TypeFnPtr,
    visit_type_mut: Type,
    visit_type_reference_mut: TypeReference,
}
