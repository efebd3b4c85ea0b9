//! What is masked, and what is left readable.

use sweepboard::agent::Secrets;

#[test]
fn well_known_shapes_are_masked_without_being_known() {
    let body = "a1B2".repeat(9);
    let keys = [
        format!("ghp_{body}"),
        format!("github_pat_{body}"),
        format!("sk-ant-api03-{body}"),
        format!("AIza{}", &body[..35]),
        format!("AKIA{}", "A1".repeat(8)),
        format!("2/1200000000000001/1200000000000002:{}", "0f".repeat(16)),
        format!("-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----"),
    ];
    for key in keys {
        assert_eq!(Secrets::default().mask(&format!("use \"{key}\" now")), "use \"***\" now");
    }
    assert_eq!(Secrets::default().mask("postgres://ann:pw@db/shop"), "postgres://ann:***@db/shop");
    let ordinary = "task-management-dashboard-component at http://localhost:3000/@ann, commit 0f3a9c1e5b7d";
    assert_eq!(Secrets::default().mask(ordinary), ordinary);
}

#[test]
fn overlapping_and_json_escaped_secrets_leave_nothing() {
    let mut secrets = Secrets::default();
    secrets.add("abcdefgh");
    assert_eq!(secrets.mask("<abcdefghijkl>"), "<***ijkl>");
    secrets.add("efghijkl");
    secrets.add_variable("DB_PASSWORD", r#"pa"ss\word"#);
    secrets.add_variable("KEYBOARD", "colemak");
    assert_eq!(secrets.mask(r#"<abcdefghijkl> "pa\"ss\\word" colemak"#), r#"<***> "***" colemak"#);
}

#[test]
fn an_env_file_masks_its_values_however_it_was_saved() {
    let file = "# OLD=commented-0ut\nNODE_ENV=development\nHOST=127.0.0.1\nexport DB_PASS = letmein # why not\n\
                STRIPE='odd # v4lue'\nCERT=\"line one 1\nline two 2\"\nSALT=qwErtyuiop";
    let utf16 = [0xfeff].into_iter().chain(file.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in [file.into(), format!("\u{feff}{}\r\n", file.replace('\n', "\r\n")).into_bytes(), utf16] {
        let mut secrets = Secrets::default();
        secrets.add_env_file(&bytes);
        let masked = secrets.mask("development, 127.0.0.1, letmein, odd # v4lue, line two 2, qwErtyuiop");
        assert_eq!(masked, "development, 127.0.0.1, ***, ***, ***, ***");
    }
}

#[test]
fn only_a_value_that_cannot_be_there_by_chance_is_kept_out_of_commits() {
    let mut secrets = Secrets::default();
    secrets.add_variable("SIGNING_KEY", "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADAN\n-----END PRIVATE KEY-----");
    secrets.add_env_file(
        b"DB_PASS=hunter2\nPG_PASSWORD=postgres\nTOKEN_TTL=604800\nSALT=qwErtyuiop\nMODEL=claude-sonnet-4-5\n\
          DB=postgres://ann:pw1@db/shop\nCACHE=redis://localhost:6379",
    );
    let kept_out: Vec<&str> = secrets.never_committed().collect();
    assert_eq!(kept_out, ["MIIEvQIBADAN", "hunter2", "postgres://ann:pw1@db/shop", "qwErtyuiop"]);

    let is_kept_out = |line: &str| {
        let mut secrets = Secrets::default();
        secrets.add_env_file(line.as_bytes());
        secrets.never_committed().count() > 0
    };
    for harmless in [
        "AUTH_URL=http://localhost:3000/api/auth",
        "AUTH_PROVIDER=google-oauth2",
        "GOOGLE_APPLICATION_CREDENTIALS=config/service-account.json",
        "SSH_KEY=~/.ssh/id_ed25519",
        "SORT_KEY=created_at",
        "JWT_SECRET=change-me-in-production",
        "APP_ENV=PRODUCTION",
        "APP_NAME=MyLittleShopOfHorrors",
        "SMTP_USER=annsmith1985@example.com",
        "CDN=https://d1a2b3c4d5e6f7g8h9.example.com/img",
        "DATABASE_URL=postgres://postgres:postgres@localhost:5432/shop",
        "SHEET_ID=1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs",
        "STRIPE_PUBLISHABLE_KEY=pk_51Hq8ZkLm3Xw9Rt2Vb",
    ] {
        assert!(!is_kept_out(harmless), "{harmless}");
    }
    for secret in [
        "DB_PASSWORD=correct-horse-battery-staple",
        "SECRET_KEY_BASE=9f86d081884c7d65",
        "VAULT_SECRET_ID=5f3a9c1e-5b7d",
        "AWS_SECRET_ACCESS_KEY=/Jalr7UtnF/K7MDeNG3bPxRf1CYz8q",
        "SENTRY_DSN=https://9f86d081884c7d659a2feaa0@example.com/1",
        "WEBHOOK_URL=https://example.com/hook/q7Xk2LmN9pRt4VwZ8bCd",
        "STRIPE=q7Xk2LmN9pRt4VwZ8bCd",
    ] {
        assert!(is_kept_out(secret), "{secret}");
    }
}
