import { medianSeconds, type Result } from './result.js';
import { rounded } from './tables.js';

const WIDTH = 720;
const BAR = { left: 170, longest: 470, height: 14, pitch: 19 };
const TITLE_HEIGHT = 30;

/** An SVG with a group of bars for each comparison with another tool. Each group has its own scale. */
export function chartOf(results: readonly Result[]): string {
  const shapes: string[] = [];
  let top = 26;
  const text = (x: number, content: string, attributes = '') =>
    shapes.push(`<text x="${x}" y="${top + 11}" ${attributes}>${content}</text>`);
  for (const { title, timings, target } of results) {
    if (!target || target.against.startsWith('Windlass')) continue;
    const bars = Object.entries(timings).map(([tool, samples]) => ({
      tool,
      seconds: medianSeconds(samples),
    }));
    const slowest = Math.max(...bars.map(({ seconds }) => seconds));
    top += TITLE_HEIGHT - BAR.pitch;
    text(16, title, 'font-weight="600"');
    for (const [place, { tool, seconds }] of bars.entries()) {
      top += BAR.pitch;
      const width = Math.max(1, Math.round((BAR.longest * seconds) / slowest));
      text(BAR.left - 8, tool, 'text-anchor="end"');
      shapes.push(
        `<rect x="${BAR.left}" y="${top}" width="${width}" height="${BAR.height}" fill="${place === 0 ? '#0b6bcb' : '#aab2bd'}"/>`,
      );
      text(BAR.left + width + 6, `${rounded(seconds)} s`);
    }
    top += BAR.pitch;
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${top + 12}" font-family="sans-serif" font-size="13" fill="#1c2430">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    '<text x="16" y="20" fill="#5b6573">Median time; shorter is better. Each group has its own scale.</text>',
    ...shapes,
    '</svg>\n',
  ].join('\n');
}
