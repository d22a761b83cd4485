const items = [
  ['Flat white', '3.80'],
  ['Sourdough toast', '5.50'],
  ['Blood orange juice', '4.20'],
  ['Cardamom bun', '3.25'],
];

/** A made-up receipt, lying a little askew. */
export function drawSample() {
  const canvas = new OffscreenCanvas(720, 800);
  const pen = canvas.getContext('2d');
  const write = (text, x, y, font, align = 'left') => {
    pen.font = `${font} sans-serif`;
    pen.textAlign = align;
    pen.fillText(text, x, y);
  };
  pen.fillStyle = '#ddd5c8';
  pen.fillRect(0, 0, 720, 800);
  pen.translate(360, 400);
  pen.rotate(-0.03);
  pen.fillStyle = '#fffdf8';
  pen.fillRect(-270, -340, 540, 680);

  pen.fillStyle = '#27221e';
  write('The Corner Bakery', 0, -255, 'bold 42px', 'center');
  write('Table 7, Saturday 10:42', 0, -205, '24px', 'center');
  items.forEach(([name, price], row) => {
    write(name, -220, -110 + row * 58, '28px');
    write(price, 220, -110 + row * 58, '28px', 'right');
  });
  pen.fillRect(-220, 105, 440, 2);
  write('Total', -220, 165, 'bold 34px');
  write('16.75', 220, 165, 'bold 34px', 'right');
  write('Thank you, and come again!', 0, 275, '24px', 'center');
  return canvas.convertToBlob();
}
