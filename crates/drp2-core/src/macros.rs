//! Declarations that would otherwise repeat for every token, flag set, record and rule.

/// An enum of DRP2 tokens. A discriminant is the token's number in the binary encodings.
macro_rules! tokens {
    ($(#[$meta:meta])* $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident $(= $number:literal)? => $token:literal),* $(,)?
    }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        $(#[$meta])*
        pub enum $name {
            $(
                $(#[$variant_meta])*
                #[doc = concat!("Its token is `", $token, "`.")]
                #[cfg_attr(feature = "serde", serde(rename = $token))]
                $variant $(= $number)?,
            )*
        }

        impl $name {
            /// Every value, in declaration order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The spelling in DRP2.
            pub const fn token(self) -> &'static str {
                match self { $(Self::$variant => $token),* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.token())
            }
        }
    };
}

/// A set of flags that DRP2 writes as an array of tokens. Tokens under `also` are only read.
macro_rules! token_flags {
    ($(#[$meta:meta])* $name:ident: $bits:ty, repeats_allowed: $repeats:literal {
        $($(#[doc = $doc:literal])* $flag:ident = $value:literal => $token:literal),* $(,)?
    } $(also { $($alias_value:literal => $alias:literal),* $(,)? })?) => {
        bitflags::bitflags! {
            $(#[$meta])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub struct $name: $bits {
                $(
                    $(#[doc = $doc])*
                    #[doc = concat!("DRP2 spells it `", $token, "`.")]
                    const $flag = $value;
                )*
            }
        }

        impl $name {
            fn tokens(self) -> impl Iterator<Item = &'static str> {
                [$((Self::$flag, $token)),*]
                    .into_iter()
                    .filter_map(move |(flag, token)| self.contains(flag).then_some(token))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                if self.is_empty() {
                    return f.pad("none");
                }
                f.pad(&self.tokens().collect::<Vec<_>>().join(" | "))
            }
        }

        #[cfg(feature = "serde")]
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq(self.tokens())
            }
        }

        #[cfg(feature = "serde")]
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                use serde::de::Error;
                const TOKENS: &[&str] = &[$($token,)* $($($alias,)*)?];
                const VALUES: &[$bits] = &[$($value,)* $($($alias_value,)*)?];
                let (mut bits, mut seen) = (0, 0_u32);
                for token in Vec::<String>::deserialize(deserializer)? {
                    let Some(index) = TOKENS.iter().position(|known| *known == token) else {
                        return Err(D::Error::unknown_variant(&token, TOKENS));
                    };
                    if !$repeats && seen & (1 << index) != 0 {
                        return Err(D::Error::custom(format_args!("`{token}` is listed twice")));
                    }
                    seen |= 1 << index;
                    bits |= VALUES[index];
                }
                Ok(Self::from_bits_retain(bits))
            }
        }
    };
}

/// Closed JSON objects. An `optional` field takes its type's default when absent, and is left out
/// when it holds that default. A field with no comment takes the one that `glossary!` has for its name.
macro_rules! records {
    ($(
        $(#[$meta:meta])* $name:ident $(<$life:lifetime>)? {
            $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)?
        } $(optional {
            $($(#[$optional_meta:meta])* $optional:ident: $optional_type:ty),* $(,)?
        })?;
    )*) => {$(
        #[derive(Clone, Debug, PartialEq)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
        $(#[$meta])*
        pub struct $name $(<$life>)? {
            $(
                $(#[$field_meta])*
                #[doc = glossary!($field $(#[$field_meta])*)]
                pub $field: $type,
            )*
            $($(
                $(#[$optional_meta])*
                #[doc = glossary!($optional $(#[$optional_meta])*)]
                #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "crate::macros::is_default"))]
                pub $optional: $optional_type,
            )*)?
        }
    )*};
}

#[cfg(feature = "serde")]
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares [`Rule`](crate::Rule) constants, and `RULES`, which lists them.
///
/// Each reads `NAME: Code, Phase, "what is wrong", "the way out";`. The name is the stable id.
#[macro_export]
macro_rules! rules {
    ($($name:ident: $code:ident, $phase:ident, $problem:literal, $fix:literal;)*) => {
        $(
            #[doc = concat!("Broken when ", $problem, ".")]
            pub const $name: &$crate::Rule = &$crate::Rule {
                id: stringify!($name),
                code: $crate::Code::$code,
                phase: $crate::Phase::$phase,
                problem: $problem,
                fix: $fix,
            };
        )*
        /// Every rule that this module declares.
        pub const RULES: &[&$crate::Rule] = &[$($name),*];
    };
}

/// Returns the error unless the condition holds. The error is built out of line, so that a check
/// costs the passing path one branch.
#[macro_export]
macro_rules! require {
    ($condition:expr, $error:expr $(,)?) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::cold(|| $error));
        }
    };
}
