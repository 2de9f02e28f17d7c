//! A lexer as a group of states. Each state is a function, and each transition a tail call.

use std::mem;

const DEPTH: usize = 1_000_000;

#[derive(Debug, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    Number(u64),
    Text(String),
    Symbol(char),
}

/// The position of a quotation mark that is never closed.
#[derive(Debug, PartialEq)]
struct Unclosed(usize);

struct Lexer<'a> {
    source: &'a str,
    position: usize,
    text: String,
    tokens: Vec<Token<'a>>,
}

#[tailwise::tailrec]
impl<'a> Lexer<'a> {
    fn between_tokens(&mut self) -> Result<(), Unclosed> {
        let start: usize = self.position;
        match self.take_if(|_| true) {
            None => Ok(()),
            Some('"') => self.in_text(start),
            Some(digit @ '0'..='9') => self.in_number(value_of(digit)),
            Some(letter) if letter.is_alphabetic() => self.in_word(start),
            Some(space) if space.is_whitespace() => self.between_tokens(),
            Some(symbol) => self.emit(Token::Symbol(symbol)),
        }
    }

    fn in_word(&mut self, start: usize) -> Result<(), Unclosed> {
        match self.take_if(char::is_alphanumeric) {
            Some(_) => self.in_word(start),
            None => self.emit(Token::Word(&self.source[start..self.position])),
        }
    }

    fn in_number(&mut self, value: u64) -> Result<(), Unclosed> {
        match self.take_if(|next| next.is_ascii_digit()) {
            Some(digit) => self.in_number(value.saturating_mul(10).saturating_add(value_of(digit))),
            None => self.emit(Token::Number(value)),
        }
    }

    fn in_text(&mut self, start: usize) -> Result<(), Unclosed> {
        match self.take_if(|_| true).ok_or(Unclosed(start))? {
            '"' => {
                let text: String = mem::take(&mut self.text);
                self.emit(Token::Text(text))
            }
            '\\' => self.after_backslash(start),
            other => {
                self.text.push(other);
                self.in_text(start)
            }
        }
    }

    fn after_backslash(&mut self, start: usize) -> Result<(), Unclosed> {
        let escaped: char = self.take_if(|_| true).ok_or(Unclosed(start))?;
        self.text.push(escaped);
        self.in_text(start)
    }

    fn emit(&mut self, token: Token<'a>) -> Result<(), Unclosed> {
        self.tokens.push(token);
        self.between_tokens()
    }

    /// On no cycle, so it stays an ordinary function.
    fn take_if(&mut self, accepts: fn(char) -> bool) -> Option<char> {
        let next: char = self.source[self.position..].chars().next()?;
        accepts(next).then(|| self.position += next.len_utf8())?;
        Some(next)
    }
}

fn value_of(digit: char) -> u64 {
    u64::from(digit) - u64::from('0')
}

fn tokens(source: &str) -> Result<Vec<Token<'_>>, Unclosed> {
    let mut lexer: Lexer<'_> = Lexer {
        source,
        position: 0,
        text: String::new(),
        tokens: Vec::new(),
    };
    lexer.between_tokens()?;
    Ok(lexer.tokens)
}

/// Reads a million characters, with a call or two for each.
pub fn main() {
    let line: &str = r#"größe = 42 + "a\"b" "#;
    let expected: [Token<'_>; 5] = [
        Token::Word("größe"),
        Token::Symbol('='),
        Token::Number(42),
        Token::Symbol('+'),
        Token::Text("a\"b".to_owned()),
    ];
    let lines: usize = DEPTH / line.chars().count();
    let source: String = line.repeat(lines);

    let found: Vec<Token<'_>> = tokens(&source).expect("each quotation is closed");
    println!("{} tokens, from {:?}", found.len(), &found[..5]);
    assert!(found.iter().eq(expected.iter().cycle().take(5 * lines)));
    assert_eq!(tokens("x \"open"), Err(Unclosed(2)));
}
