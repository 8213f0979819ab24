/* Asks git, as a program, about the repository that a directory is in. */
#pragma once
#include <glib.h>

/* @env without the variables by which a git hook points git at its own repository. Takes @env. */
char **git_forget_repository(char **env);
/*
 * What git prints for the arguments, which end with NULL, without its last newline. The caller owns
 * it. NULL on error, whose message is git's own.
 */
char *git_output(const char *dir, const char *const *env, GError **error,
		 ...) G_GNUC_NULL_TERMINATED;
/* The same for an array of @arguments. */
char *git_outputv(const char *dir, const char *const *env, const char *const *arguments,
		  GError **error);
/* The full hash of the commit that @revision names. The caller owns it. NULL on error. */
char *git_commit_of(const char *dir, const char *const *env, const char *revision, GError **error);
