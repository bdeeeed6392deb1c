import { Argument, type Command, Option } from 'commander';
import { environmentsNear } from '../../client/pack/locate.js';
import { printData } from '../terminal/output.js';

/** What may follow a command, such as `tenant apply`. */
interface Level {
  path: string;
  words: string[];
  takesEnvironment: boolean;
}

function levelsOf(command: Command, path = ''): Level[] {
  const words = [
    ...command.commands.map((child) => child.name()),
    ...command.registeredArguments.flatMap((argument) => argument.argChoices ?? []),
    ...command.options.flatMap((option) => (option.hidden ? [] : (option.long ?? []))),
    '--help',
  ];
  const below = command.commands.flatMap((child) => levelsOf(child, `${path} ${child.name()}`.trim()));
  // The longest path comes first, because the first match wins.
  const takesEnvironment = /^env\b/.test(command.registeredArguments[0]?.name() ?? '');
  return [...below, { path, words, takesEnvironment }];
}

const ENVIRONMENTS = 'windlass completion --environments 2>/dev/null';

/** Patterns for the places right after a command that takes an environment. */
function beforeEnvironment(levels: Level[]): string[] {
  return levels.filter(({ takesEnvironment }) => takesEnvironment).map(({ path }) => `'${path} '`);
}

function bash(levels: Level[]): string {
  const cases = levels.map(
    ({ path, words }) => `    ${path && `'${path} '`}*) words='${words.join(' ')}' ;;`,
  );
  return `_windlass() {
  local words
  case "\${COMP_WORDS[*]:1:COMP_CWORD-1} " in
${cases.join('\n')}
  esac
  case "\${COMP_WORDS[*]:1:COMP_CWORD-1} " in
    ${beforeEnvironment(levels).join('|')}) words+=" $(${ENVIRONMENTS})" ;;
  esac
  COMPREPLY=($(compgen -W "$words" -- "\${COMP_WORDS[COMP_CWORD]}"))
  # Flags are offered only after a dash, which leaves other words to the completion of file names.
  case "\${COMP_WORDS[COMP_CWORD]}" in -*) ;; *) COMPREPLY=(\${COMPREPLY[@]/#-*/}) ;; esac
}
complete -o default -F _windlass windlass
`;
}

function zsh(levels: Level[]): string {
  const cases = levels.map(
    ({ path, words }) => `    ${path && `'${path} '`}*) offers=(${words.join(' ')}) ;;`,
  );
  return `_windlass() {
  local -a offers
  case "\${words[2,CURRENT-1]} " in
${cases.join('\n')}
  esac
  case "\${words[2,CURRENT-1]} " in
    ${beforeEnvironment(levels).join('|')}) offers+=($(${ENVIRONMENTS})) ;;
  esac
  [[ $PREFIX == -* ]] || offers=(\${offers:#-*})
  compadd -a offers || _files
}
compdef _windlass windlass
`;
}

/** Goes by position. Fish's own test for a subcommand would take the environment in `deploy dev` for a command. */
function fish(levels: Level[]): string {
  const cases = levels.map(
    ({ path, words }) => `    case '${path && `${path} `}*'; set offers ${words.join(' ')}`,
  );
  return `function __windlass_offers
  set -l words (commandline -opc)
  set -e words[1]
  set -l offers
  switch "$words "
${cases.join('\n')}
  end
  contains -- "$words " ${beforeEnvironment(levels).join(' ')}; and set -a offers (${ENVIRONMENTS})
  string match -q -- '-*' (commandline -ct); or set offers (string match -v -- '-*' $offers)
  string join -- \\n $offers
end
complete -c windlass -f -n 'count (__windlass_offers) >/dev/null' -a '(__windlass_offers)'
`;
}

const SHELLS = { bash, zsh, fish };

/** Bash expands what it is offered, and a project file may be a stranger's, so only plain names are. */
async function printEnvironments(): Promise<void> {
  const names = (await environmentsNear()).filter((name) => /^\w[\w.-]*$/.test(name));
  printData(names.map((name) => `${name}\n`).join(''));
}

export function define(command: Command): void {
  command
    .addArgument(new Argument('[shell]').choices(Object.keys(SHELLS)))
    .usage('bash|zsh|fish')
    .addOption(new Option('--environments').hideHelp())
    .addHelpText('after', '\nIn ~/.bashrc:  eval "$(windlass completion bash)"')
    .action(async (shell: keyof typeof SHELLS | undefined, flags: { environments?: boolean }) => {
      if (flags.environments) return printEnvironments();
      if (!shell) return command.error('error: name a shell: bash, zsh or fish');
      printData(SHELLS[shell](levelsOf(command.parent ?? command)));
    });
}
