//! Finds every path in a crate's sources, and the file that defines what it names.
//!
//! A module's path is taken from its file's path. Scopes inside a module are not told apart, and methods are not
//! resolved, because that needs types.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, UseTree};

/// Each file's text, by its path under `src/`.
pub type Sources = BTreeMap<String, String>;
type Path = Vec<String>;

/// Ends the search in modules that import each other with `*`.
const MAX_IMPORT_DEPTH: usize = 8;

#[derive(Default)]
pub struct Crate {
    modules: BTreeMap<Path, Module>,
    test_modules: Vec<Path>,
    pub references: Vec<Reference>,
}

#[derive(Default)]
struct Module {
    file: String,
    items: BTreeSet<String>,
    imports: BTreeMap<String, Path>,
    globs: Vec<Path>,
}

/// A path as it is written, in a `use` or in code.
pub struct Reference {
    pub file: String,
    pub module: Path,
    pub path: Path,
    pub is_reexport: bool,
    is_in_test_item: bool,
}

enum Target {
    Module(Path),
    ItemIn(Path),
}

impl Reference {
    /// The path from the crate's root, if it is written with `crate`, `self` or `super`.
    pub fn absolute(&self) -> Option<Path> {
        let mut base = self.module.clone();
        let mut rest = &self.path[..];
        while let [first, others @ ..] = rest {
            match first.as_str() {
                "crate" => base.clear(),
                "super" => _ = base.pop(),
                "self" => {}
                _ => break,
            }
            rest = others;
        }
        (rest.len() < self.path.len()).then(|| [&base, rest].concat())
    }
}

impl Crate {
    pub fn parse(sources: &Sources) -> Crate {
        let mut parsed = Crate::default();
        for (file, text) in sources {
            let syntax = syn::parse_file(text).unwrap_or_else(|error| panic!("cannot parse src/{file}: {error}"));
            let module = match file.trim_end_matches(".rs").trim_end_matches("/mod") {
                "lib" => Vec::new(),
                path => path.split('/').map(str::to_owned).collect(),
            };
            let mut collector = Collector { parsed: &mut parsed, file, module, is_test: false };
            collector.module().file = file.clone();
            collector.visit_file(&syntax);
        }
        parsed
    }

    pub fn is_test(&self, reference: &Reference) -> bool {
        reference.is_in_test_item || self.test_modules.iter().any(|module| reference.module.starts_with(module))
    }

    /// None for a module, a local name or another crate's item.
    pub fn defining_file(&self, reference: &Reference) -> Option<&str> {
        match self.resolve(&reference.module, &reference.path, 0)? {
            Target::ItemIn(module) => Some(&self.modules[&module].file),
            Target::Module(_) => None,
        }
    }

    fn resolve(&self, from: &[String], path: &[String], depth: usize) -> Option<Target> {
        let mut module = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            match name.as_str() {
                "crate" => module.clear(),
                "super" => _ = module.pop(),
                "self" => {}
                _ => match self.look_up(&module, name, index + 1 == path.len(), depth)? {
                    Target::Module(next) => module = next,
                    item => return Some(item),
                },
            }
        }
        Some(Target::Module(module))
    }

    fn look_up(&self, path: &[String], name: &str, is_last: bool, depth: usize) -> Option<Target> {
        let module = self.modules.get(path).filter(|_| depth < MAX_IMPORT_DEPTH)?;
        let child = [path, &[name.to_owned()]].concat();
        // A module and a function may share a name. Only a path's last segment can be the function.
        let is_value = is_last && (module.imports.contains_key(name) || module.items.contains(name));
        if self.modules.contains_key(&child) && !is_value {
            return Some(Target::Module(child));
        }
        if module.items.contains(name) {
            return Some(Target::ItemIn(path.to_vec()));
        }
        if let Some(import) = module.imports.get(name) {
            return self.resolve(path, import, depth + 1);
        }
        module.globs.iter().filter(|glob| glob[0] != name).find_map(|glob| {
            match self.resolve(path, glob, depth + 1)? {
                Target::Module(other) => self.look_up(&other, name, is_last, depth + 1),
                Target::ItemIn(_) => None,
            }
        })
    }
}

struct Collector<'a> {
    parsed: &'a mut Crate,
    file: &'a str,
    module: Path,
    is_test: bool,
}

impl Collector<'_> {
    fn module(&mut self) -> &mut Module {
        self.parsed.modules.entry(self.module.clone()).or_default()
    }

    fn add(&mut self, path: Path, is_reexport: bool) {
        let file = self.file.to_owned();
        let module = self.module.clone();
        self.parsed.references.push(Reference { file, module, path, is_reexport, is_in_test_item: self.is_test });
    }

    fn add_use(&mut self, tree: &UseTree, mut path: Path, is_reexport: bool) {
        let (name, rename) = match tree {
            UseTree::Path(tree) => {
                path.push(tree.ident.to_string());
                return self.add_use(&tree.tree, path, is_reexport);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(tree, path.clone(), is_reexport));
            }
            UseTree::Glob(_) => {
                self.module().globs.push(path.clone());
                return self.add(path, is_reexport);
            }
            UseTree::Name(tree) => (&tree.ident, None),
            UseTree::Rename(tree) => (&tree.ident, Some(tree.rename.to_string())),
        };
        if name != "self" {
            path.push(name.to_string());
        }
        let local = rename.or_else(|| path.last().cloned()).expect("a `use` names something");
        self.module().imports.entry(local).or_insert_with(|| path.clone());
        self.add(path, is_reexport);
    }

    /// The arguments of macros and attributes have no syntax tree. Any `a::b::c` in them counts as a path.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let mut paths: Vec<Path> = Vec::new();
        let mut punctuation = String::new();
        for token in tokens {
            match token {
                TokenTree::Punct(mark) => {
                    punctuation.push(mark.as_char());
                    continue;
                }
                TokenTree::Ident(name) => match (punctuation.as_str(), paths.last_mut()) {
                    ("::", Some(path)) => path.push(name.to_string()),
                    (".", _) => {}
                    _ => paths.push(vec![name.to_string()]),
                },
                TokenTree::Group(group) => self.add_tokens(group.stream()),
                TokenTree::Literal(_) => {}
            }
            punctuation.clear();
        }
        paths.into_iter().for_each(|path| self.add_inline(path));
    }

    fn add_inline(&mut self, path: Path) {
        // Alone, these are a receiver or a visibility.
        if !matches!(&path[..], [only] if ["self", "super", "crate"].contains(&only.as_str())) {
            self.add(path, false);
        }
    }

    fn with_attributes(&mut self, attributes: &[Attribute], visit: impl FnOnce(&mut Self)) {
        let is_cfg_test = |attribute: &Attribute| {
            attribute.path().is_ident("cfg") && attribute.parse_args::<syn::Ident>().is_ok_and(|word| word == "test")
        };
        let outer = self.is_test;
        self.is_test |= attributes.iter().any(is_cfg_test);
        visit(self);
        self.is_test = outer;
    }
}

impl Visit<'_> for Collector<'_> {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = match item {
            Item::Const(item) => (&item.attrs, Some(&item.ident)),
            Item::Enum(item) => (&item.attrs, Some(&item.ident)),
            Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
            Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
            Item::Static(item) => (&item.attrs, Some(&item.ident)),
            Item::Struct(item) => (&item.attrs, Some(&item.ident)),
            Item::Trait(item) => (&item.attrs, Some(&item.ident)),
            Item::Type(item) => (&item.attrs, Some(&item.ident)),
            Item::Impl(item) => (&item.attrs, None),
            Item::Mod(item) => (&item.attrs, None),
            Item::Use(item) => (&item.attrs, None),
            _ => return visit::visit_item(self, item),
        };
        self.module().items.extend(name.map(ToString::to_string));
        self.with_attributes(attributes, |collector| visit::visit_item(collector, item));
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        let attributes = match item {
            ImplItem::Const(item) => &item.attrs[..],
            ImplItem::Fn(item) => &item.attrs,
            _ => &[],
        };
        self.with_attributes(attributes, |collector| visit::visit_impl_item(collector, item));
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.module.push(item.ident.to_string());
        if self.is_test {
            self.parsed.test_modules.push(self.module.clone());
        }
        if item.content.is_some() {
            self.module().file = self.file.to_owned();
            visit::visit_item_mod(self, item);
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&item.tree, Vec::new(), !matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.add_inline(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_tokens(call.tokens.clone());
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.add_tokens(list.tokens.clone());
    }
}
