//! The call, the statement and the loops around a byte of a function.
//!
//! They are read from tokens, so code in a macro's rules or arguments counts, and so does that of old editions.

use std::ops::Range;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use tailwise_syntax::analysis::shapes;

use super::file::tokens_of;
use super::tokens::{find_outside, is_group, is_punct, is_word, split};
use super::{Item, SourceFile};

const BEFORE_AN_OPERAND: [&str; 8] = [
    "return", "match", "if", "while", "in", "else", "break", "mut",
];
const JUMPS: [&str; 4] = ["return", "break", "continue", "await"];

/// For each pair of brackets around the byte, from the outside in: the tokens in it, and the index of the one with the byte.
pub struct Spot(Vec<(Vec<TokenTree>, usize)>);

/// A list in round brackets: the arguments of a call, or the parameters of a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct List {
    pub entries: Vec<Range<usize>>,
    /// Where a last entry would be put.
    pub end: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrittenCall {
    /// With its receiver. It is `None` if that is no plain chain, or if the call's operands can leave the function.
    pub whole: Option<Range<usize>>,
    pub name: Range<usize>,
    /// Whether it has neither a receiver nor a path.
    pub is_bare: bool,
    pub arguments: List,
}

impl List {
    pub(super) fn of(group: &Group) -> Self {
        let tokens: Vec<TokenTree> = group.stream().into_iter().collect();
        let entries: Vec<Range<usize>> = split(&tokens).into_iter().filter_map(bytes_of).collect();
        let last = tokens.iter().rfind(|it| !is_punct(it, ','));
        Self {
            entries,
            end: last
                .map_or(group.span_open(), TokenTree::span)
                .byte_range()
                .end,
        }
    }

    /// What adds `entry` at [`Self::end`].
    pub fn appended(&self, entry: &str) -> String {
        format!("{}{entry}", if self.entries.is_empty() { "" } else { ", " })
    }
}

impl SourceFile {
    pub fn spot(&self, byte: usize) -> Option<Spot> {
        Spot::in_tokens(tokens_of(&self.text), byte)
    }
}

impl Item {
    pub fn spot(&self, byte: usize) -> Option<Spot> {
        Spot::in_tokens(self.body()?.stream(), byte)
    }
}

impl Spot {
    fn in_tokens(outermost: TokenStream, byte: usize) -> Option<Self> {
        let level = |stream: TokenStream| {
            let tokens: Vec<TokenTree> = stream.into_iter().collect();
            let index: usize = tokens
                .iter()
                .position(|it| it.span().byte_range().contains(&byte))?;
            Some((tokens, index))
        };
        let inner = |(tokens, index): &(Vec<TokenTree>, usize)| match &tokens[*index] {
            TokenTree::Group(group) => level(group.stream()),
            _ => None,
        };
        Some(Self(
            std::iter::successors(Some(level(outermost)?), inner).collect(),
        ))
    }

    /// The call whose path, or whose method's name, starts here.
    pub fn call(&self) -> Option<WrittenCall> {
        let (tokens, first) = self.0.last().map(|it| (&it.0, it.1))?;
        let is_in_path = |it: &TokenTree| {
            matches!(it, TokenTree::Ident(_))
                || is_punct(it, ':')
                || is_punct(it, '<')
                || is_punct(it, '$')
        };
        let last: usize = first + find_outside(&tokens[first..], |it| !is_in_path(it))?;
        let TokenTree::Group(arguments) = &tokens[last] else {
            return None;
        };
        (arguments.delimiter() == Delimiter::Parenthesis).then_some(())?;
        let path: &[TokenTree] = &tokens[first..last];
        let generics: usize = if is_punct(path.last()?, '>') {
            path.iter().rposition(|it| is_punct(it, ':'))?
        } else {
            path.len()
        };
        let name: &TokenTree = path[..generics]
            .iter()
            .rfind(|it| matches!(it, TokenTree::Ident(_)))?;
        let start: Option<usize> = start_of_receiver(tokens, first);
        let whole: Option<&[TokenTree]> = start
            .map(|it| &tokens[it..=last])
            .filter(|it| !may_jump(it));
        Some(WrittenCall {
            whole: whole.and_then(bytes_of),
            name: name.span().byte_range(),
            is_bare: start == Some(first)
                && name.span().byte_range() == tokens[first].span().byte_range(),
            arguments: List::of(arguments),
        })
    }

    /// The end of the statement `variable = …` that has the byte, and whether it has its `;`.
    pub fn end_of_assignment(&self) -> Option<(usize, bool)> {
        let ends = |it: &TokenTree| is_punct(it, ';') || is_group(it, Delimiter::Brace);
        self.0.iter().rev().find_map(|(tokens, index)| {
            let starts = |&at: &usize| {
                matches!(&tokens[at..], [TokenTree::Ident(_), mark, next, ..] if is_punct(mark, '=') && !is_punct(next, '=') && !is_punct(next, '>'))
                    && tokens[..at].last().is_none_or(ends)
            };
            let start: usize = (0..=*index).rev().take_while(|&it| !is_punct(&tokens[it], ';')).find(starts)?;
            let end: &TokenTree = tokens[start..].iter().find(|it| is_punct(it, ';')).or(tokens.last())?;
            Some((end.span().byte_range().end, is_punct(end, ';')))
        })
    }

    /// The end of the last statement of the innermost loop, and whether it needs no `;`. There is none if a `continue` skips it.
    pub fn end_of_round(&self) -> Option<(usize, bool)> {
        let body: &TokenTree = self.0.iter().rev().find_map(|(tokens, index)| {
            let mut header = tokens[..*index]
                .iter()
                .rev()
                .take_while(|it| !is_punct(it, ';') && !is_group(it, Delimiter::Brace));
            let is_loop: bool = header.any(|it| {
                ["loop", "while", "for"]
                    .iter()
                    .any(|word| is_word(it, word))
            });
            Some(&tokens[*index]).filter(|it| is_loop && is_group(it, Delimiter::Brace))
        })?;
        let (TokenTree::Group(group), false) = (
            body,
            shapes::leaves(body).any(|it| is_word(&it, "continue")),
        ) else {
            return None;
        };
        let tokens: Vec<TokenTree> = group.stream().into_iter().collect();
        let statement: &[TokenTree] = tokens.rsplit(|it| is_punct(it, ';')).next()?;
        let is_block: bool = ["match", "if"]
            .iter()
            .any(|word| statement.first().is_none_or(|it| is_word(it, word)));
        Some((tokens.last()?.span().byte_range().end, is_block))
    }

    /// The bytes of the innermost macro call around the byte, and those of its arguments.
    pub fn macro_call(&self) -> Option<(Range<usize>, List)> {
        self.0
            .iter()
            .rev()
            .find_map(|(tokens, index)| match &tokens[..=*index] {
                [.., TokenTree::Ident(_), mark, TokenTree::Group(arguments)]
                    if is_punct(mark, '!') =>
                {
                    Some((bytes_of(&tokens[index - 2..=*index])?, List::of(arguments)))
                }
                _ => None,
            })
    }

    /// The fields of the struct expression whose path starts here.
    pub fn fields(&self) -> Option<List> {
        let (tokens, index) = self.0.last()?;
        tokens[*index..].iter().find_map(|it| match it {
            TokenTree::Group(fields) if fields.delimiter() == Delimiter::Brace => {
                Some(List::of(fields))
            }
            _ => None,
        })
    }

    /// The condition of the `if` that the byte is in, unless that stands under another `if`.
    pub fn condition(&self) -> Option<Range<usize>> {
        let [(tokens, index)] = &self.0[..] else {
            return None;
        };
        let start: usize = tokens[..*index].iter().rposition(|it| is_word(it, "if"))? + 1;
        let length: usize = tokens[start..]
            .iter()
            .position(|it| is_group(it, Delimiter::Brace))?;
        bytes_of(&tokens[start..start + length]).filter(|_| *index < start + length)
    }
}

/// The index of the first token of the call whose name is at `name`.
fn start_of_receiver(tokens: &[TokenTree], name: usize) -> Option<usize> {
    let mut start: usize = name;
    while matches!(&tokens[..start], [.., before, dot] if is_punct(dot, '.') && !is_punct(before, '.'))
    {
        start -= 1;
        let is_suffix = |it: &&TokenTree| {
            is_punct(it, '?')
                || is_group(it, Delimiter::Parenthesis)
                || is_group(it, Delimiter::Bracket)
        };
        start -= tokens[..start].iter().rev().take_while(is_suffix).count();
        match &tokens[..start] {
            [.., TokenTree::Ident(word)] if !BEFORE_AN_OPERAND.iter().any(|it| word == it) => {
                start -= 1
            }
            _ if is_group(&tokens[start], Delimiter::Parenthesis) => {}
            _ => return None,
        }
    }
    let goes_on: bool = match &tokens[..start] {
        [.., one, other] if is_punct(one, ':') && is_punct(other, ':') => true,
        [.., arrow, tip] if is_punct(tip, '>') => !is_punct(arrow, '='),
        [.., mark] => {
            is_punct(mark, '$')
                || is_punct(mark, '!') && matches!(tokens[start], TokenTree::Group(_))
        }
        [] => false,
    };
    (!goes_on).then_some(start)
}

/// A macro may hold a `return`, as `try!` does.
fn may_jump(tokens: &[TokenTree]) -> bool {
    let mut leaves = tokens.iter().flat_map(shapes::leaves);
    leaves.any(|it| {
        is_punct(&it, '?') || is_punct(&it, '!') || JUMPS.iter().any(|word| is_word(&it, word))
    })
}

fn bytes_of(tokens: &[TokenTree]) -> Option<Range<usize>> {
    Some(tokens.first()?.span().byte_range().start..tokens.last()?.span().byte_range().end)
}

#[cfg(test)]
mod tests {
    use crate::source::Sources;

    fn whole(body: &str) -> Option<String> {
        let text = format!("fn f() {{ {body} }}");
        let sources = Sources::of_texts([text.clone()]);
        let spot = sources.items().next()?.1.spot(text.find("go")?)?;
        Some(text[spot.call()?.whole?].to_owned())
    }

    #[test]
    fn a_call_starts_at_its_receiver() {
        assert_eq!(whole("return self.de.go(1)?;").unwrap(), "self.de.go(1)");
        assert_eq!(
            whole("match a { B => (*p).list[0].go::<T>() }").unwrap(),
            "(*p).list[0].go::<T>()"
        );
        assert_eq!(whole("try!(go::on(a, b))").unwrap(), "go::on(a, b)");
    }

    #[test]
    fn a_call_whose_operands_can_leave_has_no_whole() {
        assert_eq!(whole("self.go(left?)"), None);
        assert_eq!(whole("self.go(try!(next()))"), None);
        assert_eq!(whole("a::<B>().go()"), None);
    }
}
